# Your own files: CSV, TSV, compressed CSV or Parquet. Each may be a file, a glob or a list.
name: table
log: ???                # one row for each impression
items: null             # one row for each item; null: the log holds the groups
random: null            # impressions of items drawn at random, in the log's columns
columns:                # the header of each column; null: as in the comment; none: do not read it
  user: null            # user or user_id, if there is one
  item: null            # item or item_id
  time: null            # time or timestamp, if there is one
  click: null           # click, is_click, clicked or rating
  group: null           # group, in the item table or else in the log
  upload: null          # upload (when the item appeared), if there is one
  expires: null         # expires (when the item left the offer), if there is one
  request: null         # request or request_id, if there is one
  position: null        # position (in the slate, from 0 or 1), if there is one
  value: null           # what a click is worth, such as watch time; read only when named
  catalogue_item: null  # the item table's id: as in the log, or item, item_id or id
attention: null         # the weight of each position, as [1,0.6,0.4]; null: estimated from the log
threshold: null         # feedback of at least this is a click; null: the column is a flag
group_separator: auto   # between the labels of one item, or none; auto: a bar, semicolon or comma
multi_group: rarest     # of an item's several labels, its group is the rarest or the first
min_group_items: auto   # smaller groups are merged into one; auto: 1% of the items; 0: never
ties: shuffled          # rows of one time, or all if there is none: shuffled, or in file_order
encoding: null          # such as cp1251 or gbk; null: UTF-8, UTF-16 or Windows-1252
delimiter: null         # one character, or comma, semicolon, tab or space; null: as the header shows
header: null            # the columns' names, as [user,item,click], for files that lack them
decimal: null           # point or comma; null: as the values show
time_format: null       # day_first, month_first, year_first or a strptime format; null: as the values show
time_unit: null         # of times that are numbers: s, ms, us, ns or a spreadsheet's days; null: by size
max_rows: 60000000      # a longer table is refused; allow 200 bytes of memory a row
split: last_share       # a recommender is tested on each user's last_share of clicks, or by leave_one_out
test_share: 0.2         # that last share
