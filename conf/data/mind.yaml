# MIND, the Microsoft News Dataset (Wu et al., 2020), which must be downloaded by hand.
name: mind
path: ???               # the folder or archive that holds behaviors.tsv and news.tsv
group_by: category      # or subcategory
max_rows: null          # a longer table is refused; null: 60 million (200 bytes a row), or 2 billion in an audit
multi_group: rarest     # of an item's several labels, its group is the rarest or the first
min_group_items: auto   # smaller groups are merged; auto: 1% of the items, but none in an audit; 0: never
tiers: null             # size, popularity or age: take the groups as providers, and part them by quantile
n_tiers: 4
split: last_share       # a recommender is tested on each user's last_share of clicks, or by leave_one_out
test_share: 0.2         # that last share
