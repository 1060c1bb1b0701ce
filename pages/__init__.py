"""One short script per page: controls, a core call, figures."""
