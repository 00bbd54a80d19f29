#pragma once

namespace litefit::render {

// Blue, amber and red differ in lightness too, for readers who cannot tell the hues apart.
inline constexpr char kStyleSheet[] = R"css(
:root {
  color-scheme: light dark;
  --page: #f5f6f8; --card: #fff; --text: #1b2230; --quiet: #5d6778; --line: #e1e4ea;
  --gpu: #1f78c8; --cut: #f6dfae; --refused: #ee9d1c; --fatal: #8b3fb5; --wrong: #d12f3c;
  --idle: #d5d9e0;
}
@media (prefers-color-scheme: dark) {
  :root { --page: #12161d; --card: #1b212b; --text: #e4e8ef; --quiet: #98a2b3; --line: #2d3542; }
}
* { box-sizing: border-box; print-color-adjust: exact; }
body {
  margin: 0 auto; padding: 32px 24px; max-width: 1180px; background: var(--page);
  color: var(--text); font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere;
}
h1 { margin: 0; font-size: 26px; line-height: 1.25; }
h2 { margin: 32px 0 10px; font-size: 18px; }
h3 { margin: 0; font-size: 17px; }
h4 { margin: 10px 0 0; font-size: 12px; font-weight: 400; color: var(--quiet); }
p { margin: 4px 0; }
code, .ops i, .listing td { font: 13px/1.5 ui-monospace, Menlo, Consolas, monospace; }
summary { cursor: pointer; color: var(--quiet); }
summary h2 { display: inline-block; color: var(--text); }
header { margin-bottom: 20px; }
footer { margin-top: 36px; }
.quiet, footer { color: var(--quiet); font-size: 13px; font-weight: 400; }
.card {
  margin: 10px 0; padding: 16px 20px; background: var(--card); border: 1px solid var(--line);
  border-radius: 10px;
}
.sides { display: grid; gap: 16px 32px; grid-template-columns: repeat(auto-fit, minmax(min(320px, 100%), 1fr)); }
.when { margin-top: 10px; color: var(--quiet); font-size: 11px; letter-spacing: .08em; text-transform: uppercase; }
.badge {
  display: inline-block; margin-right: 8px; padding: 1px 10px; border-radius: 6px; font-size: 13px;
  font-weight: 700; letter-spacing: .03em;
}
.gpu, .FULL { background: var(--gpu); color: #fff; }
.cut { background: var(--cut); color: #3d2a00; }
.refused, .PARTIAL { background: var(--refused); color: #2b1b00; }
.fatal, .FAILS { background: var(--fatal); color: #fff; }
.wrong, .WRONG { background: var(--wrong); color: #fff; }
.idle, .warning, .unknown, .UNKNOWN { background: var(--idle); color: #39414f; }
.ops { display: flex; flex-wrap: wrap; margin-top: 8px; }
.ops.labelled { gap: 4px; }
.ops.labelled i { padding: 2px 8px; border-radius: 4px; font-size: 11.5px; }
.ops.large { gap: 2px; }
.ops.large i { width: 13px; height: 13px; border-radius: 2px; }
.ops.small { row-gap: 1px; }
.ops.small i { width: 3px; height: 5px; }
.ops i:hover { outline: 2px solid var(--text); }
.failed .gpu, .failed .cut { opacity: .35; }
.legend { display: flex; flex-wrap: wrap; gap: 2px 20px; color: var(--quiet); font-size: 13px; }
.legend i { display: inline-block; width: 11px; height: 11px; margin-right: 6px; border-radius: 2px; }
.issue { padding: 12px 20px; }
.issue details { padding: 0; }
.issue summary { font-size: 13px; }
.scroll { overflow: auto; max-height: 1100px; padding-block: 8px; }
table { width: 100%; border-collapse: collapse; font-size: 14px; }
th { color: var(--quiet); font-size: 12px; font-weight: 400; text-align: left; }
th, td { padding: 6px 20px 6px 0; vertical-align: top; min-width: 7em; }
td { border-top: 1px solid var(--line); }
td:first-child { font-weight: 600; }
tr.notes td { padding-top: 0; border: 0; font-weight: 400; }
tr.notes p { margin: 0; }
.listing td { padding-block: 2px; }
.listing td:not(:last-child) { white-space: nowrap; }
)css";

}  // namespace litefit::render
