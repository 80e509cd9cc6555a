"""The version of the rules that turn detections into findings. Raise it with any change to their results."""

METHOD = 15  # stored traces and findings of another are worked out again
