"""Code that runs in the processes that hold the user's code. The controller imports none of it."""
