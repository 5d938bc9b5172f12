# The system that made the log. A replay takes its exposures as they are, and `live` imitates it.
name: logged
