"""The app, the command line and the reports, all built on `tsadv_core`."""
