"""Spiking networks, their trials and their breeding."""
