name: tfrom
