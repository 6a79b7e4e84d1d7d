"""Other ways to get tfc and other tools to use it with. They run only in the suite `slow`."""


def test_a_meson_subproject_from_git(developer):
    wraps = developer.folder / "meson/subprojects"
    wraps.mkdir()
    (wraps / "tfc.wrap").write_text(
        f"[wrap-git]\nurl = {developer.root.as_uri()}\nrevision = HEAD\n\n"
        "[provide]\ndependency_names = tfc-runtime\nprogram_names = tfc\n"
    )
    developer.shell("meson setup build meson -Dtfc:optimization=0 && ninja -C build")
    developer.check_classifier("build/classify build/digits.plan")


def test_a_project_in_c_on_the_oldest_cmake(user, developer):
    developer.shell("python -m venv old && old/bin/pip install --quiet cmake==3.20.5")
    cmake = developer.folder / "old/bin/cmake"
    user.shell(
        f"{cmake} -S c -B build -DMODEL_OPTIONS=--onednn=always && {cmake} --build build && "
        f"{cmake} --install build --prefix installed"
    )
    user.check_classifier("installed/bin/classify installed/share/classify/digits.plan")


def test_a_static_runtime_alone_is_installed(developer, tfc):
    options = "-Dcompiler=false -Donednn=disabled -Ddefault_library=static -Doptimization=0"
    options += " --libdir=lib --prefix=$PWD/prefix"
    log = developer.shell(f"meson setup build {developer.root} {options} && meson install -C build")
    # Its licence is installed with the others.
    assert "protobuf" not in log.lower().replace("licenses/protobuf.txt", "")
    assert [path.name for path in developer.folder.glob("prefix/lib/lib*")] == ["libruntime.a"]

    developer.shell(
        "export PKG_CONFIG_PATH=prefix/lib/pkgconfig:$PKG_CONFIG_PATH && "
        f"$CC c/classify.c -o classify {developer.environment.get('LDFLAGS', '')} "
        "$(pkg-config --static --cflags --libs tfc-runtime)"
    )
    tfc.call("compile", tfc.digits)
    developer.check_classifier(f"./classify {tfc.folder / 'digits.plan'}")
