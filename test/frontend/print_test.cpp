// kiln::print takes what std::print takes, and prints the same.
#include "test/support/workspace.hpp"

namespace kiln::test {

TEST_CASE("each kind of field prints as with std::print") {
  // The call's arguments, and what it prints for n = 5, x = 1.5, c = 'x'.
  const std::pair<std::string, std::string> lines[] = {
      {R"("{:08b}|{:#B}|{:#o}|{:*^5}|{:c}|{:+#06X}|{: }|{:L}", n, n, n + 4, n, n + 60, n * 51, n, n)",
       "00000101|0B101|011|**5**|A|+0X0FF| 5|5"},
      {R"("{1}|{0}|{1:d}|{0:{2}}", n, c, 3, "unused")", "x|5|120|  5"},
      {R"("{:a}|{:.1E}|{:+09.2f}|{:g}|{:#}|{:_<6}", x, x, x, x, x * 2, x)",
       "1.8p+0|1.5E+00|+00001.50|1.5|3.|1.5___"},
      {R"("{:{}}|{:{}.{}f}|{:0{}x}|{:{}}", n, n, x, n + 2, n - 2, n, n, n, n - 5)", "    5|  1.500|00005|5"},
      {R"("{:5}|{:>6s}|{:d}|{:3}|{:#x}|{:→^4}", n > 0, n < 0, n > 0, c, c, c)",
       "true | false|1|x  |0x78|→x→→"},
      {R"("{:>5}|{:-^6.2}|{:4}|{:4}|{}", "abc", "{}z", "äö", "日", std::string_view("views", 4))",
       "  abc|--{}--|äö  |日  |view"},
      {R"("{:*^{}}|{:>{}.{}}|{:{}}|", "ab", n, "größe", n, n - 2, "", n - 3)", "*ab**|  grö|  |"},
      {R"("{:?}|{:6?}|{:?}|{:?}", c, char(n + 5), char(n), "a\t\"b\"")", R"('x'|'\n'  |'\u{5}'|"a\t\"b\"")"},
      {R"("{}|{:6}|{{{}}}", nullptr, reinterpret_cast<const void *>(std::size_t(n) * 51), n)",
       "0x0|  0xff|{5}"},
  };
  std::string source = "#include <string_view>\n[[kiln::kernel]] void k(int n, float x, char c) {\n";
  std::string expected;
  for (const auto &[arguments, text] : lines) {
    source += "kiln::print(" + arguments + "); kiln::print(\"\\n\");\n";
    expected += text + "\n";
  }
  const Workspace work;
  work.build(source + "}", "--target host:cpu --target opencl:cpu --target vulkan:any");
  const std::string run = "kiln-rt run out/k.manifest.json k --range 1 --out result x=1.5 c=120 --device ";
  for (const char *device : {"host", "opencl", "vulkan"})
    CHECK_THAT(work.succeed(run + device + " n=5"), ContainsSubstring(expected));
  CHECK_THAT(work.run(run + "host n=4").output,
             ContainsSubstring("k.cpp:6: ") && ContainsSubstring("a width or precision"));
  CHECK_THAT(work.run(run + "host n=68").output, ContainsSubstring("no char holds"));
}

TEST_CASE("what std::print refuses is an error at the line") {
  std::string source = "\n";
  int count = 0;
  for (const auto &[arguments, message] : std::initializer_list<std::pair<const char *, const char *>>{
           {R"("{0} {}", n)", "positions in only some"},
           {R"("{1}", n)", "more fields than values"},
           {R"("{:q}", n)", "malformed field '{:q}'"},
           {R"("{:00}", n)", "malformed field"},
           {R"("{:.f}", 1.0F)", "malformed field"},
           {R"("{:{<4}", n)", "malformed field"},
           {R"("}", n)", "unmatched brace"},
           {R"("{:+}", "text")", "cannot print value 1"},
           {R"("{:05}", n > 0)", "cannot print value 1"},
           {R"("{:#c}", n)", "cannot print value 1"},
           {R"("{:x}", 1.0F)", "cannot print value 1"},
           {R"("{:{}}", n, 2.0F)", "value 2 as a width"},
           {R"("{:{}}", n, -1)", "width or precision that is not"},
           {R"("{:c}", 300)", "no char holds"}})
    source += "[[kiln::kernel]] void k" + std::to_string(count++) + "(int n) { kiln::print(" + arguments +
              "); } // error: " + message + "\n";
  const Workspace work;
  checkDiagnostics(source, work.compile(source, "--target host:cpu").output);
  CHECK_THAT(work.compile(R"([[kiln::kernel]] void k(int *p) { kiln::print("{}", p); })", "").output,
             ContainsSubstring("void pointers"));
}

} // namespace kiln::test
