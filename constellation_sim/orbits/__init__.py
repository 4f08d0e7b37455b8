"""Satellites and ground stations, and where they are."""
