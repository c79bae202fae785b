// A widgets program on the offscreen platform. It fills a window, works through each page as a user
// would, and prints a checksum of each picture. Its one argument is a directory of fonts.

#include <QtWidgets>
#include <cstdio>

namespace {

class Squares : public QAbstractTableModel {
  int rowCount(const QModelIndex &) const override { return 200; }
  int columnCount(const QModelIndex &) const override { return 5; }
  QVariant data(const QModelIndex &cell, int role) const override {
    return role == Qt::DisplayRole ? cell.row() * cell.row() % (97 + cell.column()) : QVariant();
  }
};

QWidget *form() {
  auto *page = new QWidget;
  auto *rows = new QFormLayout(page);
  auto *number = new QSpinBox;
  auto *slider = new QSlider(Qt::Horizontal);
  auto *bar = new QProgressBar;
  auto *choice = new QComboBox;
  choice->addItems({"red", "green", "blue"});
  QObject::connect(number, &QSpinBox::valueChanged, slider, &QSlider::setValue);
  QObject::connect(slider, &QSlider::valueChanged, bar, &QProgressBar::setValue);
  rows->addRow("&Name", new QLineEdit);
  rows->addRow("&Date", new QDateEdit(QDate(2020, 2, 29)));
  rows->addRow("&Colour", choice);
  rows->addRow("N&umber", number);
  rows->addRow(slider, bar);
  rows->addRow(new QCheckBox("Check"), new QPushButton("Push"));
  page->setFocusProxy(number);
  return page;
}

QWidget *table() {
  auto *view = new QTableView;
  auto *sorted = new QSortFilterProxyModel(view);
  auto *model = new Squares;
  model->setParent(view);
  sorted->setSourceModel(model);
  view->setModel(sorted);
  view->sortByColumn(2, Qt::AscendingOrder);
  return view;
}

QWidget *tree() {
  auto *view = new QTreeWidget;
  for (int branch = 0; branch < 10; ++branch) {
    auto *parent = new QTreeWidgetItem(view, {QString("Branch %1").arg(branch)});
    for (int leaf = 0; leaf < 5; ++leaf)
      new QTreeWidgetItem(parent, {QString("Leaf %1").arg(leaf)});
  }
  view->expandAll();
  return view;
}

QWidget *text() {
  auto *editor = new QTextEdit;
  editor->setHtml(QString("<h2>Title</h2><p>Some <b>bold</b> and <i>slanted</i> words.</p>"
                          "<table border=1><tr><td>one<td>two</table><ul><li>an item</ul>")
                      .repeated(10));
  return editor;
}

QWidget *drawing() {
  auto *view = new QGraphicsView;
  view->setScene(new QGraphicsScene(view));
  for (int at = 0; at < 60; ++at)
    view->scene()
        ->addEllipse(at * 37 % 400, at * 53 % 600, 40, 25, QPen(), QColor::fromHsv(at * 6, 200, 220))
        ->setRotation(at % 7);
  return view;
}

void press(QWidget *widget, Qt::Key key) {
  for (QEvent::Type type : {QEvent::KeyPress, QEvent::KeyRelease}) {
    QKeyEvent event(type, key, Qt::NoModifier);
    QApplication::sendEvent(widget->focusProxy() ? widget->focusProxy() : widget, &event);
  }
  // Timers would make the work depend on the clock, so only posted events are delivered.
  QApplication::sendPostedEvents();
}

} // namespace

int main(int argc, char **argv) {
  if (argc != 2)
    return std::fputs("usage: client FONT_DIRECTORY\n", stderr), 2;
  QHashSeed::setDeterministicGlobalSeed();
  qputenv("QT_QPA_FONTDIR", argv[1]);
  qputenv("LC_ALL", "C.UTF-8");
  QApplication application(argc, argv);
  QApplication::setCursorFlashTime(0);

  QMainWindow window;
  auto *pages = new QTabWidget;
  for (auto make : {form, table, tree, text, drawing})
    pages->addTab(make(), QString("Page %1").arg(pages->count()));
  window.setCentralWidget(pages);
  window.addToolBar("Tools")->addAction(window.menuBar()->addMenu("&File")->addAction("&Open"));
  window.statusBar()->showMessage("Ready");
  window.resize(640, 480);
  window.show();
  QApplication::processEvents();

  for (int page = 0; page < pages->count(); ++page) {
    pages->setCurrentIndex(page);
    for (Qt::Key key : {Qt::Key_Up, Qt::Key_PageDown, Qt::Key_Down, Qt::Key_End, Qt::Key_PageUp})
      press(pages->currentWidget(), key);
    const QImage picture = window.grab().toImage();
    std::printf("page %d: %04x\n", page,
                qChecksum(QByteArrayView(picture.constBits(), picture.sizeInBytes())));
  }
  std::puts("done");
}
