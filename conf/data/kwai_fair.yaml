# Kwai_Fair (Wang et al.), which must be downloaded by hand.
name: kwai_fair
path: ???               # the folder or archive that holds system_impression/ and random_exposure/
items: ???              # the table of each video's tag
columns:                # the header of each column
  user: user_id
  item: photo_id
  time: expose_time
  click: is_click
  group: tag            # in the item table
  upload: null          # when the video appeared; null: upload, if there is one
  expires: null         # expires (when the item left the offer), if there is one
  request: null         # request or request_id, if there is one
  position: null        # position (in the slate, from 0 or 1), if there is one
  value: null           # what a click is worth, such as watch time; read only when named
  repeats: null         # num_repeat (how many exposures a row stands for), if there is one
  catalogue_item: null  # the item table's id; null: photo_id, item, item_id or id
where: null             # keep the rows that match, as {tab:1}
attention: null         # the weight of each position, as [1,0.6,0.4]; null: estimated from the log
threshold: null         # feedback of at least this is a click; null: the column is a flag
group_separator: auto   # between the labels of one item, or none; auto: a bar, semicolon or comma
multi_group: rarest     # of an item's several labels, its group is the rarest or the first
min_group_items: auto   # smaller groups are merged; auto: 1% of the items, but none in an audit; 0: never
tiers: null             # size, popularity or age: take the groups as providers, and part them by quantile
n_tiers: 4
ties: shuffled          # rows of one time, or all if there is none: shuffled, or in file_order
encoding: null          # such as cp1251 or gbk; null: UTF-8 or UTF-16
delimiter: null         # one character, or comma, semicolon, tab or space; null: as the header shows
header: null            # the columns' names, as [user,item,click], for files that lack them
quote: null             # a quote inside quotes is double or follows a backslash, or none: quotes are text
decimal: null           # point or comma; null: as the values show
time_format: null       # day_first, month_first, year_first or a strptime format; null: as the values show
time_unit: null         # of times that are numbers: s, ms, us, ns or a spreadsheet's days; null: by size
max_rows: null          # a longer table is refused; null: 60 million (200 bytes a row), or 2 billion in an audit
split: last_share       # a recommender is tested on each user's last_share of clicks, or by leave_one_out
test_share: 0.2         # that last share
