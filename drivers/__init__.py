"""Devices: the contract, cameras and simulators. No Qt."""
