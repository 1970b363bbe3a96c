"""One plain function per route: a request in, a reply out. Nothing here knows HTTP."""
