"""ONVIF: discovery, and the device, media and event services that recorders use."""
