// A client of libicuuc and libicui18n. It calls their C++ services, derives from their classes and
// casts their objects, and prints every result, so that two builds can be compared.
//
// Usage: icu DATA_DIRECTORY few|all      six locales, or every one

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>
#include <typeinfo>
#include <vector>

#include <unicode/brkiter.h>
#include <unicode/bytestream.h>
#include <unicode/calendar.h>
#include <unicode/coll.h>
#include <unicode/decimfmt.h>
#include <unicode/gregocal.h>
#include <unicode/idna.h>
#include <unicode/listformatter.h>
#include <unicode/msgfmt.h>
#include <unicode/normalizer2.h>
#include <unicode/numberformatter.h>
#include <unicode/plurrule.h>
#include <unicode/putil.h>
#include <unicode/rbnf.h>
#include <unicode/regex.h>
#include <unicode/schriter.h>
#include <unicode/smpdtfmt.h>
#include <unicode/translit.h>
#include <unicode/uniset.h>

using namespace icu;

namespace {

constexpr UDate SOME_DAY = 1.6e12;
constexpr double DAY = 86400e3;
const char16_t TEXT[] = u"The naïve fox (aged 3.5) jumps. Größe zählt nicht! Быстрая лиса прыгает. "
                        u"Η γρήγορη αλεπού. 素早い狐が跳ぶ。สุนัขจิ้งจอกกระโดด Çà et là, l'été.";

// As an argument, ends the program if the call fails.
struct Checked {
  UErrorCode code = U_ZERO_ERROR;
  operator UErrorCode &() { return code; }
  ~Checked() {
    if (U_FAILURE(code)) {
      std::printf("failed: %s\n", u_errorName(code));
      std::exit(1);
    }
  }
};

template <class T> std::unique_ptr<T> own(T *object) { return std::unique_ptr<T>(object); }

struct Printer : ByteSink {
  void Append(const char *bytes, int32_t count) override { std::fwrite(bytes, 1, count, stdout); }
};

void print(const UnicodeString &text) {
  Printer printer;
  text.toUTF8(printer);
  std::putchar('\n');
}

struct Rot13 : Transliterator {
  Rot13() : Transliterator(u"Any-Rot13", nullptr) {}
  Rot13 *clone() const override { return new Rot13(*this); }
  UClassID getDynamicClassID() const override {
    static char id;
    return &id;
  }
  void handleTransliterate(Replaceable &text, UTransPosition &at, UBool) const override {
    for (; at.start < at.limit; ++at.start) {
      char16_t letter = text.charAt(at.start);
      if (letter >= u'a' && letter <= u'z')
        text.handleReplaceBetween(at.start, at.start + 1,
                                  char16_t(u'a' + (letter - u'a' + 13) % 26));
    }
  }
};

std::vector<UnicodeString> words(const Locale &locale) {
  UnicodeString text(TEXT);
  auto breaks = own(BreakIterator::createWordInstance(locale, Checked()));
  breaks->adoptText(new StringCharacterIterator(text));
  std::vector<UnicodeString> found;
  for (int start = breaks->first(), end; (end = breaks->next()) != breaks->DONE; start = end)
    if (breaks->getRuleStatus() != UBRK_WORD_NONE)
      found.emplace_back(text, start, end - start);
  return found;
}

void sortWords(const Locale &locale) {
  auto collator = own(Collator::createInstance(locale, Checked()));
  auto list = words(locale);
  std::stable_sort(list.begin(), list.end(), [&](const UnicodeString &a, const UnicodeString &b) {
    return collator->compare(a, b, Checked()) == UCOL_LESS;
  });
  UnicodeString line;
  auto formatter = own(ListFormatter::createInstance(locale, Checked()));
  print(formatter->format(list.data(), list.size(), line, Checked()).toUpper(locale));
}

void formatNumbers(const Locale &locale, int rounds) {
  auto decimal = own(NumberFormat::createInstance(locale, Checked()));
  RuleBasedNumberFormat spelled(URBNF_SPELLOUT, locale, Checked());
  auto plurals = own(PluralRules::forLocale(locale, Checked()));
  auto metres = number::NumberFormatter::withLocale(locale)
                    .unit(MeasureUnit::getMeter())
                    .unitWidth(UNUM_UNIT_WIDTH_FULL_NAME);
  for (int round = 0; round < rounds; ++round) {
    UnicodeString line;
    Formattable parsed;
    decimal->parse(decimal->format(round * 1234.5, line), parsed, Checked());
    spelled.format(int32_t(parsed.getDouble(Checked())), line += u' ');
    line += u' ' + plurals->select(round) + u' ';
    print(line + metres.formatInt(round, Checked()).toString(Checked()));
  }
  for (NumberFormat *format : {decimal.get(), static_cast<NumberFormat *>(&spelled)})
    std::printf("%s %d\n", typeid(*format).name(), !!dynamic_cast<DecimalFormat *>(format));
}

void formatDates(const Locale &locale, int rounds) {
  auto dates =
      own(DateFormat::createDateTimeInstance(DateFormat::kFull, DateFormat::kFull, locale));
  dates->adoptTimeZone(TimeZone::createTimeZone(u"Europe/Paris"));
  MessageFormat message(u"{0,plural,one{# day} other{# days}} to {1,date,long}", locale, Checked());
  for (int round = 0; round < rounds; ++round) {
    UDate date = SOME_DAY + round * 17.3 * DAY;
    Formattable arguments[] = {round, Formattable(date, Formattable::kIsDate)};
    UnicodeString line;
    FieldPosition ignored;
    dates->format(date, line) += u' ';
    print(message.format(arguments, 2, line, ignored, Checked()));
  }
}

void walkCalendars() {
  for (std::string kind : {"gregorian", "buddhist", "chinese", "coptic", "hebrew", "indian",
                           "islamic-civil", "japanese", "persian"}) {
    auto calendar = own(Calendar::createInstance(("en@calendar=" + kind).c_str(), Checked()));
    calendar->setTime(SOME_DAY, Checked());
    for (int round = 0; round < 50; ++round)
      calendar->add(UCAL_MONTH, 1, Checked());
    std::printf("%s %d %d %d\n", calendar->getType(), calendar->get(UCAL_YEAR, Checked()),
                *calendar == *own(calendar->clone()),
                !!dynamic_cast<GregorianCalendar *>(calendar.get()));
  }
}

void transformText() {
  Transliterator::registerInstance(new Rot13);
  for (auto id :
       {u"Greek-Latin; Cyrillic-Latin; Any-Rot13", u"NFD; [:Mn:] Remove; Title", u"Hex"}) {
    UnicodeString text(TEXT);
    own(Transliterator::createInstance(id, UTRANS_FORWARD, Checked()))->transliterate(text);
    print(text);
  }
  UnicodeString text(TEXT), host;
  print(Normalizer2::getNFKCCasefoldInstance(Checked())->normalize(text, Checked()));
  print(RegexMatcher(u"(\\p{Lu})(\\w+)", text, 0, Checked()).replaceAll(u"$2$1", Checked()));
  IDNAInfo info;
  print(own(IDNA::createUTS46Instance(0, Checked()))
            ->nameToASCII(u"größe.example", host, info, Checked()));
  std::printf("%d\n", UnicodeSet(u"[[:Latin:]&[:Ll:]]", Checked()).size());
}

} // namespace

int main(int argc, char **argv) {
  if (argc != 3)
    return 2;
  u_setDataDirectory(argv[1]);
  Locale::setDefault(Locale::getUS(), Checked());
  TimeZone::setDefault(*TimeZone::getGMT());

  bool all = std::string(argv[2]) == "all";
  std::vector<Locale> locales = {"en_US", "de_DE", "ru_RU", "ar_EG", "ja_JP", "th_TH"};
  if (all) {
    int32_t count;
    const Locale *available = Locale::getAvailableLocales(count);
    locales.assign(available, available + count);
  }
  for (const Locale &locale : locales) {
    std::puts(locale.getName());
    sortWords(locale);
    formatNumbers(locale, all ? 5 : 200);
    formatDates(locale, all ? 5 : 200);
  }
  walkCalendars();
  transformText();
  std::puts("done");
}
