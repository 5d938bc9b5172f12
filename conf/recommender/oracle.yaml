name: oracle    # live only: ranks by the true chance of a click
