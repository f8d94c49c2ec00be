"""From evidence to a network: screening, conditional tests and error control."""
