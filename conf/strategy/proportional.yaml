name: proportional
floor: ${default:proportional,floor}         # a group below this ratio is boosted
gain: ${default:proportional,gain}           # added to a score for each unit of attention that is lacking
relative: ${default:proportional,relative}   # divide what is lacking by the group's merit
