"""Byte streams to robots: serial, TCP, UDP and Bluetooth."""
