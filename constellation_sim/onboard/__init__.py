"""What a satellite carries besides its terminals: a computer and a battery."""
