# Each vendor's departures from common.yaml, in the form that a recipe's `vendors` take.

- name: Tushare daily
  table: bars
  needs: [ts_code, trade_date, close, vol]
  columns: {volume: vol, amount: amount}
  units: {volume: 100, amount: 1000}
# Its close is left alone, so that it can't mix with another file's open, high and low.
- name: Tushare daily_basic
  table: bars
  needs: [ts_code, trade_date, float_share]
  columns: &daily_basic
    {total_shares: total_share, float_shares: float_share, free_shares: free_share, close: []}
  units: {total_shares: 1e4, float_shares: 1e4, free_shares: 1e4}
- name: Tushare daily and daily_basic
  table: bars
  needs: [ts_code, trade_date, close, vol, float_share]
  columns: {<<: *daily_basic, close: close, volume: vol, amount: amount}
  units: {volume: 100, amount: 1000, total_shares: 1e4, float_shares: 1e4, free_shares: 1e4}
- name: Tushare daily_basic
  table: bars
  needs: [ts_code, trade_date, circ_mv]
  columns: {total_mv: total_mv, float_mv: circ_mv}
  units: {total_mv: 1e4, float_mv: 1e4}
- name: Tushare bak_basic
  table: bars
  needs: [ts_code, trade_date, float_share, bvps]
  columns: {total_shares: total_share, float_shares: float_share, name_then: name}
  units: {total_shares: 1e8, float_shares: 1e8}
- {name: Tushare adj_factor, table: bars, needs: [ts_code, trade_date, adj_factor]}
- {name: Tushare stk_limit, table: bars, needs: [ts_code, trade_date, up_limit]}
- name: Tushare statements
  table: statements
  needs: [ts_code, end_date]
  columns:
    period_end: end_date
    announce_date: [f_ann_date, ann_date]
    fallback_date: ann_date
    original: report_type
    revised: update_flag
    cogs: oper_cost
    operating_profit: operate_profit
    pretax_profit: total_profit
    net_profit: n_income_attr_p # the cash-flow statement's net_profit includes minority interests
    net_profit_recurring: profit_dedt
    equity: total_hldr_eqy_exc_min_int
    current_assets: total_cur_assets
    current_liab: total_cur_liab
    noncurrent_liab: total_ncl
    money: money_cap
    inventory: inventories
    ocf: n_cashflow_act
    net_cash_flow: n_incr_cash_cash_equ
  keep: {report_type: [1, 4, 5]}
  true_when: {original: 5, revised: 1}
# Its ann_date is the day on which the plan to publish was announced.
- name: Tushare disclosure_date
  table: statements
  columns: {code: ts_code, period_end: end_date, announce_date: actual_date}
- name: Tushare get_hist_data
  table: bars
  needs: [price_change, p_change, volume]
  columns: {volume: volume, change: price_change}
  units: {volume: 100}
- {name: Tushare stock_basic, table: stocks, needs: [ts_code, list_date]}
- {name: Tushare namechange, table: names, needs: [ts_code, name, start_date]}
- {name: Tushare trade_cal, table: calendar, needs: [cal_date], columns: {date: cal_date, traded: is_open}}
- {name: Tushare index_weight, table: index_weights, needs: [index_code, con_code, trade_date]}
- {name: Tushare index_member_all, table: industry, needs: [ts_code, l1_name], columns: {last_day: out_date}}
- name: Tushare report_rc
  table: reports
  needs: [ts_code, org_name]
  columns:
    date: report_date
    broker: org_name
    title: report_title
    quarter: quarter
    forecast_net_profit: np
    forecast_revenue: op_rt
    forecast_eps: eps
    min_price: min_price
    max_price: max_price
  units: {forecast_net_profit: 1e4, forecast_revenue: 1e4}
- name: Tushare dividend
  table: dividends
  columns: {code: ts_code, ex_date: ex_date, cash_per_share: cash_div_tax}
  keep: {div_proc: 实施}
- name: Tushare stk_holdernumber
  table: holders
  columns: {code: ts_code, period_end: end_date, announce_date: ann_date, holder_count: holder_num}

- {name: BaoStock, table: bars, needs: [code, tradestatus], columns: {traded: tradestatus}}
- name: BaoStock stock_basic
  table: stocks
  needs: [code, ipoDate]
  columns: {delist_date: outDate}
  keep: {type: 1}
- name: BaoStock stock_industry
  table: industry
  needs: [updateDate, industry]
  columns: {start: updateDate}
  note: sectors count from updateDate. Delete that column to apply them to earlier days too.
- {name: BaoStock trade_dates, table: calendar, columns: {date: calendar_date, traded: is_trading_day}}

- name: AkShare
  table: bars
  needs: [日期, 开盘, 收盘, 成交量, 成交额, 振幅]
  columns: {volume: 成交量}
  units: {volume: 100}
  prices: dividends_subtracted

- name: JoinQuant
  table: bars
  needs: [close, factor, money]
  columns: {adj_factor: factor}
  prices: times_factor
- name: JoinQuant
  table: bars
  needs: [close, volume, money]
  note: get_price adjusts prices and volumes alike unless fq=None, and only its `factor` field would show that.
- name: JoinQuant valuation
  table: bars
  needs: [circulating_cap]
  columns: {total_shares: capitalization, float_shares: circulating_cap}
  units: {total_shares: 1e4, float_shares: 1e4}
- name: JoinQuant securities
  table: stocks
  needs: [display_name, start_date]
  columns: {code: [code, ""], name: display_name, list_date: start_date, delist_date: end_date}
# The finance.STK_* tables are year-to-date. Type 1 is an earlier period as a later report restates it.
- name: JoinQuant statements
  table: statements
  needs: [code, pub_date, end_date]
  columns:
    <<: &joinquant_balance
      total_liab: total_liability
      equity: equities_parent_company_owners
      current_assets: total_current_assets
      current_liab: total_current_liability
      noncurrent_liab: total_non_current_liability
      money: cash_equivalents
      inventory: inventories
    period_end: end_date
    original: report_type
    revenue: operating_revenue
    cogs: operating_cost
    pretax_profit: total_profit
    net_profit: np_parent_company_owners
    admin_exp: administration_expense
    rd_exp: rd_expenses
    ocf: net_operate_cash_flow
    net_cash_flow: cash_equivalent_increase
  true_when: {original: 0}
- name: JoinQuant get_fundamentals or BaoStock
  table: statements
  needs: [statDate, pubDate]
  columns: {<<: *joinquant_balance, operating_profit: [], net_profit: []}
  note: >-
    only the balance sheet is read, since profits may be a single quarter's or include minority interests.
    If they are year-to-date and the parent's, rename statDate to period_end.

- name: Wind AShareEODPrices
  table: bars
  needs: [s_dq_close]
  columns:
    open: s_dq_open
    high: s_dq_high
    low: s_dq_low
    close: s_dq_close
    pre_close: s_dq_preclose
    volume: s_dq_volume
    amount: s_dq_amount
    adj_factor: s_dq_adjfactor
    adj_close: s_dq_adjclose
    return: s_dq_pctchange
    limit_up: s_dq_limit
    limit_down: s_dq_stopping
    suspended: s_dq_tradestatus
  units: {volume: 100, amount: 1000, return: 0.01}
  true_when: {suspended: 停牌}
- name: WindPy
  table: bars
  needs: [close, amt, trade_status]
  columns: {suspended: trade_status}
  true_when: {suspended: [停牌, 停牌一天, 连续停牌]}
- name: Wind AShareEODDerivativeIndicator
  table: bars
  needs: [s_dq_mv]
  columns: &wind_shares
    total_shares: tot_shr_today
    float_shares: float_a_shr_today
    free_shares: free_shares_today
    total_mv: s_val_mv
    float_mv: s_dq_mv
  units: &wind_units {total_shares: 1e4, float_shares: 1e4, free_shares: 1e4, total_mv: 1e4, float_mv: 1e4}
- name: Wind AShareEODDerivativeIndicator
  table: bars
  needs: [float_a_shr_today]
  columns: *wind_shares
  units: *wind_units
- name: Wind statements
  table: statements
  needs: [s_info_windcode, report_period]
  columns:
    announce_date: [actual_ann_dt, ann_dt]
    fallback_date: ann_dt
    original: statement_type
    revenue: oper_rev
    cogs: less_oper_cost
    operating_profit: oper_profit
    pretax_profit: tot_profit
    income_tax: inc_tax
    net_profit: net_profit_excl_min_int_inc
    net_profit_recurring: [net_profit_after_ded_nr_lp, s_fa_deductedprofit]
    admin_exp: less_gerl_admin_exp
    rd_exp: rd_expense
    total_assets: tot_assets
    total_liab: tot_liab
    equity: tot_shrhldr_eqy_excl_min_int
    current_assets: tot_cur_assets
    current_liab: tot_cur_liab
    noncurrent_liab: tot_non_cur_liab
    money: monetary_cap
    inventory: inventories
    ocf: net_cash_flows_oper_act
    net_cash_flow: net_incr_cash_cash_equ
  keep: {statement_type: [408001000, 408004000, 408005000]}
  true_when: {original: 408005000}
- name: Wind industries
  table: industry
  needs: [s_info_windcode, entry_dt]
  columns: {industry_code: [sw_ind_code, citics_ind_code, wind_ind_code], last_day: remove_dt}
- name: Wind index weights
  table: index_weights
  needs: [s_con_windcode]
  columns: {index_code: s_info_windcode, code: s_con_windcode, weight: [i_weight, weight]}
- {name: Wind AShareCalendar, table: calendar, columns: {date: trade_days}}

- name: CSMAR TRD_Dalyr
  table: bars
  needs: [stkcd, trddt, clsprc]
  columns:
    open: opnprc
    high: hiprc
    low: loprc
    close: clsprc
    volume: dnshrtrd
    amount: dnvaltrd
    float_mv: dsmvosd
    total_mv: dsmvtll
    adj_close: adjprcwd
    return: [dretwd, changeratio]
    is_st: trdsta
  units: {float_mv: 1000, total_mv: 1000}
  true_when: &csmar_st {is_st: [2, 3, 5, 6, 8, 9, 11, 12, 14, 15, 16]}
- name: CSMAR TRD_Dalyr
  table: bars
  needs: [证券代码, 交易日期, 日收盘价]
  columns:
    open: 日开盘价
    high: 日最高价
    low: 日最低价
    close: 日收盘价
    pre_close: 昨收盘(交易所)
    volume: 日个股交易股数
    amount: 日个股交易金额
    float_mv: 日个股流通市值
    total_mv: 日个股总市值
    adj_close: 考虑现金红利再投资的收盘价的可比价格
    return: [考虑现金红利再投资的日个股回报率, 涨跌幅]
    is_st: 交易状态
  units: {float_mv: 1000, total_mv: 1000}
  true_when: *csmar_st
# DeclareDate is left alone: it dates a correction of errors, not the report.
- name: CSMAR statements
  table: statements
  needs: [stkcd, accper]
  columns:
    revenue: B001101000
    cogs: B001201000
    operating_profit: B001300000
    pretax_profit: B001000000
    income_tax: B002100000
    net_profit: B002000101
    admin_exp: B001210000
    rd_exp: B001216000
    total_assets: A001000000
    total_liab: A002000000
    equity: A003100000
    current_assets: A001100000
    current_liab: A002100000
    noncurrent_liab: A002200000
    money: A001101000
    inventory: A001123000
    ocf: C001000000
    net_cash_flow: C005000000
  keep: {typrep: A}
- {name: CSMAR statements, table: statements, needs: [证券代码, 报表类型, 会计期间], keep: {报表类型: A}}
- {name: CSMAR statements, table: statements, needs: [证券代码, 报表类型, 统计截止日期], keep: {报表类型: A}}
- {name: CSMAR IAR_Rept, table: statements, needs: [stkcd, accper, annodt]}
- {name: CSMAR IAR_Forecdt, table: statements, needs: [stkcd, accper, actudt], columns: {announce_date: actudt}}
- {name: CSMAR TRD_Co, table: stocks, needs: [stkcd, listdt]}
- {name: CSMAR IDX_Idxtrd, table: index, columns: {index_code: indexcd, date: idxtrd01, close: idxtrd05}}
- {name: CSMAR TRD_Index, table: index, columns: {index_code: indexcd, date: trddt, close: clsindex}}
- name: CSMAR IDX_Smprat
  table: index_weights
  columns: {index_code: indexcd, date: enddt, code: stkcd, weight: weight}

- {name: iWenCai, table: industry, needs: [所属同花顺行业], columns: {levels: 所属同花顺行业}}

- name: Tonghuashun
  table: bars
  needs: [总手, 金额]
  columns: {volume: 总手, amount: 金额, turnover: 换手%}
  units: {turnover: 0.01}
  prices: dividends_subtracted

- {name: NetEase, table: bars, needs: [股票代码, 名称, 前收盘], columns: {name_then: 名称}}

- name: Tongdaxin
  table: bars
  needs: [日期, 开盘, 收盘, 成交量, 成交额]
  prices: dividends_subtracted

- name: Yahoo
  table: bars
  needs: [close, adj close]
  note: closes and volumes come adjusted for splits, so before a split they aren't the traded ones.
# Its header has three rows, led by Price, Ticker and Date.
- name: yfinance
  table: bars
  needs: [price, close, high, low]
  columns: {date: [date, price]}
  note: prices come adjusted, so they aren't the traded ones.

- {name: Shenwan, table: industry, needs: [计入日期, 行业代码], columns: {industry_code: 行业代码}}

- name: CSI
  table: index_weights
  needs: [日期Date, 指数代码 Index Code]
  columns:
    date: 日期Date
    index_code: 指数代码 Index Code
    code: [成份券代码Constituent Code, 成分券代码Constituent Code]
    weight: 权重weight
- {name: CSI, table: index, columns: {date: 日期Date, index_code: 指数代码 Index Code, close: 收盘Close}}
