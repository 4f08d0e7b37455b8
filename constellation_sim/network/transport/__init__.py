"""Move messages hop by hop: queues, terminals and forwarding."""
