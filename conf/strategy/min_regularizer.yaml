name: min_regularizer
weight: ${default:min_regularizer,weight}   # λ: times a group's lead over the least exposed, per request of the horizon
