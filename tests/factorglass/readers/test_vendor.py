from datetime import date

import orjson
import pytest

from factorglass.errors import InputError, SettingsError
from factorglass.readers import read_inputs

DAY, YEAR_END = date(2024, 1, 2), date(2023, 12, 31)
BAR = {"code": "600000.SH", "date": DAY, "close": 10.0, "volume": 5000.0, "amount": 50000.0}
FILES = {
    "Tushare daily": ("ts_code,trade_date,close,vol,amount\n600000.SH,20240102,10,50,50", BAR),
    "Tushare daily with shares": (
        "ts_code,trade_date,close,vol,amount,float_share\n600000.SH,20240102,10,50,50,7",
        BAR | {"float_shares": 70000.0},
    ),
    "Tushare income": (
        "ts_code,ann_date,f_ann_date,end_date,report_type,n_income_attr_p,net_profit\n"
        "600000.SH,20240102,,20231231,1,5,6\n600000.SH,20240102,,20231231,2,1,1",
        {"period_end": YEAR_END, "announce_date": DAY, "net_profit": 5.0},
    ),
    "Tushare reports": (
        "ts_code,report_date,org_name,report_title,quarter,np,tp,min_price,max_price\n"
        "600000.SH,20240102,某证券,点评,2024Q4,3,99,10,12",
        {"fiscal_year": 2024, "forecast_net_profit": 30000.0, "target_price": 11.0},
    ),
    "Tushare dividends": (
        "ts_code,end_date,ann_date,div_proc,cash_div,cash_div_tax,ex_date\n600000.SH,20221231,,预案,1,1,\n"
        + "600000.SH,20221231,,实施,0.4,0.5,20240102\n" * 2,
        {"ex_date": DAY, "cash_per_share": 0.5},
    ),
    "Tushare holders": (
        "ts_code,ann_date,end_date,holder_num\n600000.SH,20240102,20231231,9",
        {"announce_date": DAY, "holder_count": 9.0},
    ),
    "Tushare stocks": (
        "ts_code,symbol,name,area,industry,list_date\n600000.SH,600000,甲,上海,银行,20240102",
        {"code": "600000.SH", "name": "甲", "list_date": DAY},
    ),
    "Tushare calendar": ("exchange,cal_date,is_open\nSSE,20240101,0\nSSE,20240102,1", {"date": DAY}),
    "Tushare index": (
        "ts_code,trade_date,close,vol,amount\n000300.SH,20240102,3000,50,50",
        {"index_code": "000300.SH", "close": 3000.0},
    ),
    "Tushare weights": (
        "index_code,con_code,trade_date,weight\n399300.SZ,600000.SH,20240102,100",
        {"index_code": "000300.SH", "weight": 1.0},
    ),
    "Tushare industry": (
        "l1_name,ts_code,name,in_date,out_date\n银行,600000.SH,甲,20231231,20240101",
        {"level1": "银行", "start": YEAR_END, "end": DAY},
    ),
    "BaoStock": (
        "date,code,close,preclose,volume,amount,turn,tradestatus,isST\n"
        "2024-01-02,sh.600000,10,9.9,5000,50000,0.5,1,1\n2024-01-03,sh.600000,10,10,0,0,,0,1",
        BAR | {"pre_close": 9.9, "float_shares": 1e6, "is_st": True},
    ),
    "AkShare": (
        "日期,股票代码,开盘,收盘,成交量,成交额,振幅,涨跌幅,涨跌额\n2024-01-02,600000,10,10,50,50000,0,1.01,0.1",
        BAR | {"pre_close": 9.9},
    ),
    "JoinQuant": (",close,volume,money,paused,factor\n2024-01-02,5,10000,50000,0.0,0.5", BAR),
    "Wind table": (
        "S_INFO_WINDCODE,TRADE_DT,S_DQ_CLOSE,S_DQ_VOLUME,S_DQ_AMOUNT,S_DQ_ADJFACTOR,S_DQ_TRADESTATUS\n"
        "600000.SH,20240102,10,50,50,3,交易\n600000.SH,20240103,10,0,0,3,停牌",
        BAR | {"adj_factor": 3.0},
    ),
    "Wind terminal": (
        "代码,简称,日期,收盘价(元),成交量(股),成交金额(万元),总股本(万股)\n600000.SH,ST甲,2024-01-02,10,5000,5,2",
        BAR | {"total_shares": 20000.0},
    ),
    "CSMAR bars": (
        "Stkcd,Trddt,Clsprc,Dnshrtrd,Dnvaltrd,Dsmvosd,Dretwd,Trdsta\n"
        "证券代码,交易日期,日收盘价,日个股交易股数,日个股交易金额,日个股流通市值,回报率,交易状态\n"
        "没有单位,没有单位,元/股,股,元,千元,没有单位,没有单位\n600000,2024-01-02,10,5000,50000,70,0.25,3",
        BAR | {"float_shares": 7000.0, "pre_close": 8.0, "is_st": True},
    ),
    "CSMAR statements": (
        "Stkcd,Accper,Typrep,A001000000\n1,2023-12-31,A,8\n1,2023-12-31,B,7\n1,2024-01-01,A,6",
        {"code": "000001.SZ", "period_end": YEAR_END, "total_assets": 8.0},
    ),
    "CSMAR companies": (
        "Stkcd,Stknme,Listdt\n证券代码,证券简称,上市日期\n没有单位,没有单位,没有单位\n1,甲,2024-01-02",
        {"code": "000001.SZ", "list_date": DAY},
    ),
    "CSMAR bars, quoted, with the exchange's prices": (
        '"Stkcd","Trddt","Clsprc","PreClosePrice","ChangeRatio","LimitDown","LimitUp"\n'
        '"600000","2024-01-02","10.000","9.500","0.052632","8.550","10.450"',
        {"close": 10.0, "pre_close": 9.5, "limit_down": 8.55, "limit_up": 10.45},
    ),
    "CSMAR bars in Chinese": (
        "证券代码,交易日期,日收盘价,日个股交易股数,日个股交易金额,日个股总市值,交易状态\n600000,2024-01-02,10,5000,50000,70,1",
        BAR | {"total_shares": 7000.0, "is_st": False},
    ),
    "CSMAR income": (
        "Stkcd,ShortName,Accper,Typrep,IfCorrect,DeclareDate,B001100000,B001101000,B002000000,B002000101\n"
        "000001,甲,2023-12-31,A,0,,9,8,3,2",
        {"revenue": 8.0, "net_profit": 2.0},
    ),
    "CSMAR statements in Chinese": (
        "证券代码,统计截止日期,报表类型,存货净额,资产总计\n1,2023-12-31,B,1,7\n1,2023-12-31,A,2,8",
        {"inventory": 2.0, "total_assets": 8.0},
    ),
    "CSMAR days of publication": (
        "Stkcd,Stknme,Accper,Firforecdt,Actudt\n1,甲,2023-12-31,2024-01-01,2024-01-02",
        {"period_end": YEAR_END, "announce_date": DAY},
    ),
    "Tushare days of publication": (
        "ts_code,ann_date,end_date,pre_date,actual_date\n600000.SH,20231231,20231231,20240101,20240102",
        {"period_end": YEAR_END, "announce_date": DAY},
    ),
    "Tushare's old bars": (
        "date,close,volume,price_change,p_change,ma5\n2024-01-02,10,50,0.1,1.01,9",
        {"volume": 5000.0, "pre_close": 9.9},
    ),
    "Wind income": (
        "OBJECT_ID,S_INFO_WINDCODE,ANN_DT,ACTUAL_ANN_DT,REPORT_PERIOD,STATEMENT_TYPE,TOT_OPER_REV,OPER_REV,"
        "NET_PROFIT_INCL_MIN_INT_INC,NET_PROFIT_EXCL_MIN_INT_INC\n"
        "a,600000.SH,20240102,,20231231,408001000,9,8,3,2\nb,600000.SH,20240102,,20231231,408002000,4,4,1,1",
        {"announce_date": DAY, "revenue": 8.0, "net_profit": 2.0},
    ),
    "WindPy": (
        ",CLOSE,VOLUME,AMT,FLOAT_A_SHARES,MAXUP,TRADE_STATUS\n"
        "2024-01-02,10,5000,50000,7,11,交易\n2024-01-03,10,0,0,7,11,停牌一天",
        BAR | {"float_shares": 7.0, "limit_up": 11.0},
    ),
    "JoinQuant income": (
        "code,pub_date,start_date,end_date,report_type,operating_revenue,net_profit,np_parent_company_owners\n"
        "600000.XSHG,2024-01-02,2023-01-01,2023-12-31,0,8,3,2",
        {"period_end": YEAR_END, "announce_date": DAY, "revenue": 8.0, "net_profit": 2.0},
    ),
    "percent signs": ("代码,日期,收盘,成交量,换手率%\n600000,2024-01-02,10,5000,0.5", {"float_shares": 1e6}),
    "iWenCai with Shenwan's sectors": (
        "股票代码,股票简称,所属申万行业\n600000.SH,甲,银行--股份制银行Ⅱ--股份制银行Ⅲ",
        {"level1": "银行", "level2": "股份制银行Ⅱ", "level3": "股份制银行Ⅲ"},
    ),
    "iWenCai": (
        "股票代码,股票简称,现价(元),所属同花顺行业\n600000.SH,甲,10,金融-银行-股份制银行\n数据来源于问财,,,",
        {"level1": "金融", "level2": "银行", "level3": "股份制银行"},
    ),
    "NetEase": (
        "日期,股票代码,名称,收盘价,前收盘,涨跌额,成交量,成交金额,总市值\n"
        "2024-01-03,'600000,*ST甲,0.0,10,None,0,0,1e+3\n2024-01-02,'600000,*ST甲,10,9,1,5000,50000,1e+3",
        BAR | {"total_shares": 100.0, "is_st": True},
    ),
    "Tongdaxin": (
        "600000 甲 日线 不复权\n 日期\t 开盘\t 收盘\t 成交量\t 成交额\n"
        "2024/01/02,10,10,5000,50000\n数据来源:通达信",
        BAR,
    ),
    "Yahoo": (
        "Date,Close,Adj Close,Volume\n2024-01-02,10,8,5000\n2024-01-03,null,null,null",
        {"adj_factor": 0.8},
    ),
    "yfinance": (
        "Price,Close,High,Low\nTicker,600000.SS,600000.SS,600000.SS\nDate,,,\n2024-01-02,10,11,9",
        {"date": DAY, "close": 10.0},
    ),
    "Tonghuashun": ("时间\t收盘\t总手\t金额\t\n2024-01-02,二\t10.00\t5,000\t50,000\t", BAR),
    "Shenwan": (
        "股票代码,计入日期,行业代码,更新日期\n600000,2024-01-02,480301,2024-05-01",
        {"start": DAY, "level1": "48", "level2": "4803", "level3": "480301"},
    ),
    "CSI": (
        "日期Date,指数代码 Index Code,成份券代码Constituent Code,权重(%)weight\n20240102,000905,000001,100",
        {"index_code": "000905.SH", "code": "000001.SZ", "weight": 1.0},
    ),
}


@pytest.mark.parametrize("vendor", FILES)
def test_built_in_vendors(read, vendor):
    content, expected = FILES[vendor]
    assert read(content, "600000.csv").select(list(expected)).to_dicts() == [expected]


def test_a_single_quarters_profit_is_not_taken_for_the_years(read):
    header = "code,pubDate,statDate,operating_profit,net_profit,total_assets\n"
    rows = read(header + "600000.XSHG,2024-01-02,2023-12-31,4,3,90")
    assert rows.columns == ["code", "period_end", "announce_date", "total_assets"]


@pytest.mark.parametrize(
    "content",
    [
        "ts_code,ann_date,end_date,type,p_change_min\n600000.SH,20240102,20231231,预增,50",
        "company_id,code,end_date,pub_date,employee\n1,600000.XSHG,2023-12-31,2024-01-02,9",
    ],
    ids=["forecast", "staff"],
)
def test_other_announcements_do_not_date_statements(read, content):
    with pytest.raises(InputError, match=r"data\.csv"):
        read(content)


def test_a_web_page_saved_as_a_workbook(read):
    with pytest.raises(InputError, match=r"wencai\.xls: this is a web page"):
        read("<html><table><tr><td>股票代码</td></tr></table></html>", "wencai.xls")


def test_an_api_reply(read):
    reply = {"data": {"fields": ["ts_code", "trade_date", "close", "vol", "amount"], "items": []}}
    reply["data"]["items"].append(["600000.SH", "20240102", 10, 50.0, 50])
    assert read(orjson.dumps(reply).decode(), "daily.json").to_dicts() == [BAR]


def test_a_users_map_comes_first(read):
    vendor = {
        "table": "bars",
        "columns": {"code": "id", "date": "when", "close": "Last Px", "volume": "vol"},
        "units": {"volume": "1e3", "amount": 10},
        "keep": {"kind": "stock"},
    }
    content = "ID,when,last_px,close,vol,amount,kind\n600000,20240102,10,3,5,5000,stock\n1,20240102,1,1,1,1,x"
    assert read(content, vendors=[vendor]).to_dicts() == [BAR]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"table": "bar"}, "unknown table 'bar'. Nearest: bars"),
        ({"colums": {}}, "unknown setting 'colums'. Nearest: columns"),
        ({"columns": {"closing": "x"}}, "'closing'. Nearest: close"),
        ({"columns": ["close"]}, "`columns` must be a map"),
        ({"columns": {"close": {"a": 1}}}, "must be a name or a list"),
        ({"columns": {}}, "needs `table`, and `columns`"),
        ({"units": {"volume": "lots"}}, "unit of volume must be a number"),
        ({"units": {"volume": 0}}, "above zero"),
        ({"prices": "qfq"}, "unknown kind of prices"),
    ],
)
def test_wrong_maps(tmp_path, change, message):
    with pytest.raises(SettingsError, match=f"Vendor `desk`.*{message}"):
        read_inputs([tmp_path], [{"name": "desk", "table": "bars", "columns": {"close": "px"}} | change])
