"""What runs beside the code of the user, in processes that the engine starts."""
