"""What is kept from one run for the next."""
