"""The HTTPS server: routes, gunicorn and metrics."""
