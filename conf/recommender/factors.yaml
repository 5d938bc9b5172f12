name: factors   # live only: a factor model that learns from the feedback delivered
