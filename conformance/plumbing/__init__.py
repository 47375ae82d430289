"""`opconform backends --check`: tries how an adapter feeds, fetches and passes on errors."""
