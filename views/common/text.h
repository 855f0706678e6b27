#pragma once

#include <QString>
#include <functional>
#include <string_view>

#include "core/graph/value_type.h"

class QLabel;
class QToolButton;
class QWidget;

/// Escapes and truncates `text`. Names come from untrusted files, so display them only through these helpers, which
/// keep them plain text.
namespace opscope::views {

QString toDisplayText(std::string_view text);
/// Escapes `text`, because Qt renders a tooltip as HTML if it resembles HTML.
QString makePlainToolTip(const QString& text);
/// Escapes "&", which marks a mnemonic in buttons and menus.
QString escapeMnemonics(QString text);
/// Creates a selectable plain-text label that cannot force its panel wider.
QLabel* makePlainLabel(QWidget* parent, const char* objectName = "");

/// Creates a flat button for a panel's heading.
QToolButton* makeFlatButton(QWidget* parent, const char* objectName, const QString& text,
                            const std::function<void()>& onClicked);

/// Shortens the verbose dimension names that exporters write, such as "sequence_length" to "seq".
QString abbreviateDimName(std::string_view name);
/// Returns text such as "1×64×56×56".
QString formatDimensions(const std::vector<Dimension>& dimensions);
QString formatDimensions(const Shape& shape);
/// Returns text such as "f32 1×64×56×56".
QString formatShortType(const ValueType& type);
/// Formats `value` with `digits` significant digits. Returns a dash for NaN.
QString formatDouble(double value, int digits = 6);
/// Returns text such as "1.25 ms" or "37 µs".
QString formatDuration(double milliseconds);

}  // namespace opscope::views
