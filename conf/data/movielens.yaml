# Any edition of MovieLens.
name: movielens
path: null              # a local copy: its folder or archive; null: download it
edition: null           # 100k, 1m, 10m, 20m, 25m, 32m, latest-small or latest; null: what path holds, or 1m
threshold: 4            # a rating of at least this is a click
max_rows: 60000000      # a longer log is refused; allow 200 bytes of memory a row
multi_group: rarest     # of an item's several labels, its group is the rarest or the first
min_group_items: auto   # smaller groups are merged; auto: 1% of the items, but none in an audit; 0: never
split: last_share       # a recommender is tested on each user's last_share of clicks, or by leave_one_out
test_share: 0.2         # that last share
