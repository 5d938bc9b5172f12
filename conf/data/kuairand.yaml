# KuaiRand (Gao et al., 2022): a short-video feed's log, and exposures inserted at random.
name: kuairand
path: null              # a local copy: its folder or archive; null: download it
edition: null           # pure, 1k or 27k; null: what path holds, or pure
tab: 1                  # the scenario of the app that is kept; the random log is 99% tab 1; null: all
group_by: tag           # a column of the video features, such as author_id or upload_type; [a,b] crosses two
max_rows: null          # a longer table is refused; null: 60 million (200 bytes a row), or 2 billion in an audit
multi_group: rarest     # of an item's several labels, its group is the rarest or the first
min_group_items: auto   # smaller groups are merged; auto: 1% of the items, but none in an audit; 0: never
tiers: null             # size, popularity or age: take the groups as providers, and part them by quantile
n_tiers: 4
split: last_share       # a recommender is tested on each user's last_share of clicks, or by leave_one_out
test_share: 0.2         # that last share
