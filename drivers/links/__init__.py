"""Byte streams to robots: serial, TCP and Bluetooth."""
