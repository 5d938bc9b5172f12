name: tfrom_offline
