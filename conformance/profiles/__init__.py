"""Device profiles: files in which users state what their device takes."""
