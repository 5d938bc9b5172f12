# Your own files: CSV, TSV, JSON lines or Parquet. Each may be a file, a glob, a list or a folder of Parquet.
name: table
log: ???                # one row for each impression, slate or event
items: null             # one row for each item; null: the log holds the groups
random: null            # impressions of items drawn at random, in the log's columns
clicks: null            # a table of clicks, joined to the log by request and item
columns:                # the header of each column; null: as in the comment; none: do not read it
  user: null            # user or user_id, if there is one
  item: null            # item or item_id
  time: null            # time or timestamp, if there is one
  click: null           # click, is_click, clicked or rating
  group: null           # group, in the item table or else in the log; [a,b] crosses two
  upload: null          # upload (when the item appeared), if there is one
  expires: null         # expires (when the item left the offer), if there is one
  request: null         # request or request_id, if there is one
  position: null        # position (in the slate, from 0 or 1), if there is one; order: that of the list shown
  value: null           # what a click is worth, such as watch time; read only when named
  session: null         # session or session_id, which stands in for a logged-out user
  repeats: null         # num_repeat (how many exposures a row stands for), if there is one
  shown: null           # the list of a slate's items, in place of item; read only when named
  clicked: null         # clicked: the id or ids clicked in it; suffix: each id shown ends in -1 or -0
  event: null           # event, event_type or event_name; read when events are given
  catalogue_item: null  # the item table's id: as in the log, or item, item_id or id
events:                 # the values of the event column, each one or a list
  shown: null           # those that are exposures
  click: null           # those that are clicks
where: null             # keep the rows that match, as {tab:1,country:[DE,FR],price:{least:5,below:20}}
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
items_header: null      # the same for the item table, if it needs its own
quote: null             # a quote inside quotes is double or follows a backslash, or none: quotes are text
decimal: null           # point or comma; null: as the values show
time_format: null       # day_first, month_first, year_first or a strptime format; null: as the values show
time_unit: null         # of times that are numbers: s, ms, us, ns or a spreadsheet's days; null: by size
max_rows: null          # a longer table is refused; null: 60 million (200 bytes a row), or 2 billion in an audit
split: last_share       # a recommender is tested on each user's last_share of clicks, or by leave_one_out
test_share: 0.2         # that last share
