"""Steps that read the workspace, compute, and write back."""
