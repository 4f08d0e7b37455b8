"""Split rows into parts without leaks, and partition them among the clients."""
