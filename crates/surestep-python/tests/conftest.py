import signal

# A process that a shell starts in the background ignores SIGINT, and some tests interrupt themselves.
signal.signal(signal.SIGINT, signal.default_int_handler)
