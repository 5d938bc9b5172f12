# Coat (Schnabel et al., 2016): ratings of self-selected coats, and of coats shown at random.
name: coat
path: null              # a local copy: its folder or archive; null: download it
threshold: 4            # a rating of at least this is a click
group_by: jackettype    # or color, gender, onfrontpage
multi_group: rarest     # of an item's several labels, its group is the rarest or the first
min_group_items: auto   # smaller groups are merged; auto: 1% of the items, but none in an audit; 0: never
split: last_share       # a recommender is tested on each user's last_share of clicks, or by leave_one_out
test_share: 0.2         # that last share
