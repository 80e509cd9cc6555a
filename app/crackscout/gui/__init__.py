"""The desktop app. `state`, `jobs` and `worker_process` hold no Qt; the rest draws them."""
