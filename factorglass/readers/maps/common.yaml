# Headers that mean the same whoever wrote them, one map for each table. Every vendor's map falls back on
# these, and these on our own names. Case, spaces, underscores and a unit in brackets don't count.
- name: common names
  table: bars
  needs: []
  columns:
    code: &code [code, ts_code, s_info_windcode, wind_code, stkcd, stock_code, order_book_id, symbol, ticker,
                 instrument, asset, security, sec_code, 股票代码, 证券代码, 代码]
    date: &date [date, trade_date, trade_dt, trading_date, trading_day, trddt, datetime, day, time,
                 日期, 交易日期, 交易日, 时间, 交易时间]
    open: [open_price, 开盘价, 开盘]
    high: [high_price, 最高价, 最高]
    low: [low_price, 最低价, 最低]
    close: [close_price, 收盘价, 收盘]
    pre_close: [prev_close, pre_close_price, 前收盘价, 前收盘, 昨收价, 昨收盘, 昨收]
    volume: [vol, 成交量, 成交股数]
    amount: [amt, money, total_turnover, 成交额, 成交金额]
    adj_factor: [复权因子, 后复权因子]
    adj_close: [adj_close, adjusted_close, 后复权价]
    change: [涨跌额, 涨跌]
    return: [pct_chg, pct_change, p_change, 涨跌幅]
    turnover: [turn, turnover_rate, 换手率]
    total_shares: [总股本]
    float_shares: [outstanding_share, float_a_shares, A股流通股本, 流通股本]
    free_shares: [free_float_shares, 自由流通股本]
    total_mv: [总市值]
    float_mv: [A股流通市值, 流通市值]
    limit_up: [up_limit, high_limit, maxup, 涨停价]
    limit_down: [down_limit, low_limit, maxdown, 跌停价]
    is_st: [是否ST]
    suspended: [paused, 是否停牌]
  units: {return: 0.01, turnover: 0.01}

- name: common names
  table: statements
  needs: []
  columns:
    code: *code
    period_end: &period [report_period, stat_date, accper, 报告期, 报告日, 会计期间, 统计截止日期]
    announce_date: &announced [ann_date, pub_date, annodt, 公告日期, 报告公布日期]
    revenue: [营业收入]
    cogs: [营业成本]
    operating_profit: [营业利润]
    pretax_profit: [利润总额]
    income_tax: [所得税费用]
    net_profit: [归属于母公司所有者的净利润, 归属于母公司股东的净利润, 归母净利润]
    net_profit_recurring: [扣除非经常性损益后的净利润, 扣非净利润]
    admin_exp: [管理费用]
    rd_exp: [研发费用]
    ocf: [经营活动产生的现金流量净额]
    net_cash_flow: [现金及现金等价物净增加额]
    total_assets: [资产总计]
    total_liab: [负债合计]
    equity: [归属于母公司所有者权益合计, 归属于母公司股东权益合计]
    current_assets: [流动资产合计]
    current_liab: [流动负债合计]
    noncurrent_liab: [非流动负债合计]
    money: [货币资金]
    inventory: [存货, 存货净额]

- name: common names
  table: stocks
  needs: []
  columns:
    code: *code
    name: [code_name, s_info_name, stknme, 股票简称, 证券简称, 股票名称, 名称, 简称]
    list_date: [ipo_date, listed_date, s_info_listdate, listdt, 上市日期]
    delist_date: [de_listed_date, s_info_delistdate, 退市日期]

- name: common names
  table: industry
  needs: []
  columns:
    code: *code
    start: [start_date, in_date, entry_dt, date, trade_date, 计入日期, 纳入日期, 日期]
    level1: &level1 [l1_name, 一级行业名称, 一级行业, 申万一级行业]
    level2: &level2 [l2_name, 二级行业名称, 二级行业, 申万二级行业]
    level3: &level3 [l3_name, 三级行业名称, 三级行业, 申万三级行业]
    levels: [industry, 所属申万行业, 所属行业, 行业]

- name: common names
  table: index
  needs: []
  columns:
    index_code: &index [指数代码]
    date: *date
    close: [收盘价, 收盘指数, 收盘]

- name: common names
  table: index_weights
  needs: []
  columns:
    index_code: *index
    date: *date
    code: [con_code, stock_code, 成分券代码, 成份券代码, 股票代码, 证券代码]
    weight: [权重]

- {name: common names, table: reports, needs: [], columns: {code: *code, date: *date}}
- {name: common names, table: dividends, needs: [], columns: {code: *code, ex_date: [除权除息日]}}

- name: common names
  table: holders
  needs: []
  columns: {code: *code, period_end: *period, announce_date: *announced, holder_count: [股东户数]}

- {name: common names, table: calendar, needs: [], columns: {date: *date}}
- {name: common names, table: exposures, needs: [], columns: {code: *code, date: *date}}
- {name: common names, table: names, needs: [change_reason], columns: {code: *code, start: [start_date]}}

- name: common names
  table: sector_names
  needs: [行业代码]
  columns: {industry_code: [行业代码], level1: *level1, level2: *level2, level3: *level3}
