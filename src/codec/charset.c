#include "codec/charset.h"

#include "base/encode.h"

#include <ctype.h>
#include <errno.h>

#define NOT_UTF8 '\xFF'

/* The labels that iconv lacks, or reads more narrowly than the web does. */
static const struct {
    const char *iconv_name, *labels;
} aliases[] = {
    {"UTF-8", " utf-8 utf8 unicode-1-1-utf-8 unicode11utf8 unicode20utf8 x-unicode20utf8 "},
    {"CP1252",
     " windows-1252 cp1252 x-cp1252 latin1 l1 iso-8859-1 iso8859-1 iso88591 iso_8859-1 "
     "iso_8859-1:1987 iso-ir-100 csisolatin1 cp819 ibm819 ascii us-ascii ansi_x3.4-1968 "},
    {"CP1250", " x-cp1250 "},
    {"CP1251", " x-cp1251 "},
    {"CP1254", " iso-8859-9 iso8859-9 iso88599 iso_8859-9 latin5 l5 csisolatin5 x-cp1254 "},
    {"CP874", " windows-874 dos-874 iso-8859-11 iso8859-11 iso885911 tis-620 "},
    {"ISO-8859-8", " iso-8859-8-i iso-8859-8-e logical visual "},
    {"KOI8-R", " koi koi8 koi8_r "},
    {"MACINTOSH", " x-mac-roman "},
    {"MAC-CYRILLIC", " x-mac-cyrillic x-mac-ukrainian "},
    {"CP932", " shift_jis shift-jis sjis x-sjis ms_kanji ms932 csshiftjis windows-31j "},
    {"EUC-JP", " x-euc-jp "},
    {"CP949", " euc-kr cseuckr korean ks_c_5601-1987 ks_c_5601-1989 ksc5601 ksc_5601 windows-949 "},
    {"GB18030", " gbk x-gbk gb2312 gb_2312 gb_2312-80 csgb2312 chinese iso-ir-58 "},
    {"BIG5-HKSCS", " big5 cn-big5 csbig5 x-x-big5 "},
    {"UTF-16LE", " utf-16 ucs-2 unicode csunicode unicodefeff iso-10646-ucs-2 "},
    {"UTF-16BE", " unicodefffe "},
};

cv_str cv_charset_label(cv_str content_type) {
    while (content_type.len) {
        cv_str parameter = cv_str_trim(cv_str_cut(&content_type, ';'));
        if (!cv_str_starts_nocase(parameter, "charset="))
            continue;
        cv_str value = cv_str_from(parameter, strlen("charset="));
        value = cv_str_from(value, cv_str_starts(value, "\""));
        return cv_str_trim(cv_str_cut(&value, '"'));
    }
    return CV_STR("");
}

static bool use_encoding(cv_charset *charset, const char *iconv_name) {
    if (charset->converts)
        iconv_close(charset->iconv);
    charset->converts = false;
    charset->is_1252 = strcmp(iconv_name, "CP1252") == 0;
    charset->is_utf16 = strncasecmp(iconv_name, "UTF-16", 6) == 0;
    if (strcmp(iconv_name, "UTF-8") == 0)
        return true;
    charset->iconv = iconv_open("UTF-8", iconv_name);
    charset->converts = (intptr_t)charset->iconv != -1;
    return charset->converts;
}

bool cv_charset_open(cv_charset *charset, cv_str label) {
    *charset = (cv_charset){0};
    char word[40] = " ";
    if (label.len == 0 || cv_str_is_nocase(label, "utf-8"))
        return true;
    if (label.len > sizeof word - 3 || cv_str_has(label, "/")) /* "//" starts iconv's options */
        return false;
    for (size_t i = 0; i < label.len; i++)
        word[i + 1] = (char)tolower((unsigned char)label.ptr[i]);
    word[label.len + 1] = ' ';
    for (size_t i = 0; i < CV_COUNT(aliases); i++)
        if (strstr(aliases[i].labels, word))
            return use_encoding(charset, aliases[i].iconv_name);
    word[label.len + 1] = '\0';
    return use_encoding(charset, word + 1);
}

void cv_charset_drop(cv_charset *charset) {
    use_encoding(charset, "UTF-8");
    cv_buf_drop(&charset->pending);
    cv_buf_drop(&charset->text);
}

bool cv_has_utf16_bom(cv_str bytes) {
    return cv_str_starts(bytes, "\xFF\xFE") || cv_str_starts(bytes, "\xFE\xFF");
}

static cv_str obey_bom(cv_charset *charset, cv_str bytes) {
    if (cv_has_utf16_bom(bytes)) {
        use_encoding(charset, bytes.ptr[0] == '\xFF' ? "UTF-16LE" : "UTF-16BE");
        return cv_str_from(bytes, 2);
    }
    cv_str rest = cv_without_bom(bytes);
    if (rest.len < bytes.len)
        use_encoding(charset, "UTF-8");
    return rest;
}

/* Appends to charset->text, and returns the size of a character that the chunk cut short. */
static size_t convert(cv_charset *charset, cv_str bytes, bool last) {
    char *in = (char *)bytes.ptr;
    size_t left = bytes.len;
    for (bool flushed = !last; left || !flushed;) {
        size_t size = left + 64, room = size;
        char *out = cv_buf_reserve(&charset->text, size);
        flushed |= left == 0;
        size_t result = iconv(charset->iconv, left ? &in : NULL, &left, &out, &room);
        charset->text.len += size - room;
        if (result != (size_t)-1 || errno == E2BIG || left == 0)
            continue;
        if (errno == EINVAL && !last)
            break;
        if (charset->is_1252) /* the web reads its five gaps as the controls of Latin-1 */
            cv_utf8_encode((unsigned char)*in, &charset->text);
        else
            cv_buf_addc(&charset->text, NOT_UTF8);
        size_t unit = CV_MIN(left, charset->is_utf16 ? 2U : 1U);
        in += unit;
        left -= unit;
    }
    return left;
}

cv_str cv_charset_decode(cv_charset *charset, cv_str bytes, bool last) {
    bool joined = charset->pending.len > 0;
    if (joined) {
        cv_buf_add(&charset->pending, bytes);
        bytes = cv_buf_str(&charset->pending);
    }
    cv_str text = CV_STR("");
    size_t left = bytes.len;
    bool may_be_bom = bytes.len < 3 && (bytes.len == 0 || (unsigned char)bytes.ptr[0] >= 0xEF);
    if (charset->started || last || !may_be_bom) {
        text = bytes = charset->started ? bytes : obey_bom(charset, bytes);
        charset->started = !last;
        charset->text.len = left = 0;
        if (charset->converts) {
            left = convert(charset, bytes, last);
            text = cv_buf_str(&charset->text);
        }
    }
    if (joined)
        cv_buf_consume(&charset->pending, left ? charset->pending.len - left : 0);
    else
        cv_buf_add(&charset->pending, cv_str_from(bytes, bytes.len - left));
    charset->pending.len = left;
    return text;
}

void cv_charset_text(cv_charset *charset, cv_str bytes, cv_buf *out) {
    CV_AUTO(cv_charset) marked = {0}; /* a BOM speaks for its own text only */
    bool has_bom = cv_has_utf16_bom(bytes) || cv_without_bom(bytes).len < bytes.len;
    cv_utf8_repair(cv_charset_decode(has_bom ? &marked : charset, bytes, true), out);
}
