name: fairrec
floor: ${default:fairrec,floor}   # α: this multiple of each group's merit is reserved, in slots
