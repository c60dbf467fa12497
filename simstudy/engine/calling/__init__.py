"""What happens inside a worker: calling the user's functions, each shielded from the others."""
