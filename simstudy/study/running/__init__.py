"""Calling the user's functions, in a supervised process that may fail, hang or die."""
