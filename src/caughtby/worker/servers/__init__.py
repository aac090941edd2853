"""The processes that take jobs from the controller and supervise them."""
