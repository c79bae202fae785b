# Copy this folder into your own workspace.
