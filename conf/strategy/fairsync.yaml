name: fairsync
floor: ${default:fairsync,floor}   # the ratio sought for every group
step: ${default:fairsync,step}     # Adam's learning rate, in units of score
batch: ${default:fairsync,batch}   # requests between steps
