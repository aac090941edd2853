"""What impl/ is compared with. Nothing here imports impl/."""
