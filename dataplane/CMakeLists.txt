# Each plane is a loadable module that uses only plugin_api.
